#!/usr/bin/env bash
# Make the bundled readers' data, and train them. Run a step again to resume it. Flags after the step are passed on.
#
#   scripts/train_bundled.sh DATA WORK generator      tune the question generator
#   scripts/train_bundled.sh DATA WORK questions      generate and label; add --shard I/N to share the work out
#   scripts/train_bundled.sh DATA WORK fusionnet      or qanet, rnet, rnet-additive
#   scripts/train_bundled.sh DATA WORK blend NAME     average a further round with the bundled weights, and score that
#   scripts/train_bundled.sh DATA WORK bundle NAME    put it into the package, with a model card
#
# A reader learns from whatever questions have been generated in WORK, which may be none.
# scripts/README.md lists the files that DATA holds.
set -euo pipefail
if [ $# -lt 3 ]; then
  sed -n '2,11s/^# \?//p' "$0" >&2
  exit 2
fi
root=$(dirname "$0")/.. data=$1 work=$2 step=$3
shift 3
squad=$data/squad/train-v1.1.json more=$data/more
shopt -s nullglob

case $step in
generator)
  python "$root/examples/tune_generator.py" "$squad" "$more/squad2-unanswerable.json.gz:0.5" \
    "$more"/{fairytaleqa,tydiqa}.json.gz --output "$work/generator" "$@"
  ;;
questions)
  python -m hf_mrc generate "$data"/prose/{forum,gov-legal,health,techdocs,textbooks}.jsonl.gz \
    --generator "$work/generator" --output "$work/generated/other" "$@"
  python -m hf_mrc generate "$data"/prose/wikipedia-{1,2,3}.jsonl.gz --questions 190000 \
    --generator "$work/generator" --output "$work/generated/wikipedia" "$@"
  ;;
blend)
  name=$1
  shift
  python "$root/scripts/blend_rounds.py" "$work/$name" "$name" "$@"
  "$0" "$data" "$work" "$name" --model_name_or_path "$work/$name" --do_train false --do_eval
  ;;
bundle)
  name=$1
  shift
  # The run's own card lists its data. Questions may have been generated in WORK since it ended.
  if grep -qE '^\| Data .*, (other|wikipedia)' "$work/$name/README.md"; then set -- "$@" --generated; fi
  python "$root/scripts/bundle_reader.py" "$work/$name" "$name" "$root/examples/recipes/$name-full.json" \
    "SQuAD 1.1 dev=$data/squad/dev-v1.1.json" "SQuAD 2.0 dev=$data/squad/dev-v2.0.json" \
    "SleepQA=$data/elsewhere/sleepqa.json.gz" "TyDi QA=$data/elsewhere/tydiqa.json.gz" \
    "FairytaleQA=$data/elsewhere/fairytaleqa.json.gz" "$@"
  ;;
*)
  python -m hf_mrc train "$root/examples/recipes/$step-full.json" --output_dir "$work/$step" --holdout 0.03 \
    --eval_strategy steps --train_file "$squad:3" "$more/squad2-unanswerable.json.gz:2" \
    "$more"/{nq,tydiqa,afriqa,fairytaleqa,quoref}.json.gz:2 "$work"/generated/* "$@"
  ;;
esac
