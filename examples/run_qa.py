"""Train, evaluate or predict with any question-answering model.

    accelerate launch examples/run_qa.py examples/recipes/fusionnet-quick.json \
        --train_file train.json --validation_file dev.json --do_eval --output_dir my-reader

The first argument may be a JSON file of arguments, and flags after it override the file. See docs/training.md.
"""

import logging
import os
import sys

from transformers import set_seed

from hf_mrc.training import (
    QuestionAnsweringTrainer,
    choose_checkpoint,
    load_model,
    parse_arguments,
    prepare_data,
    tune_process,
)


def main(argv: list[str]) -> None:
    model_args, data_args, args = parse_arguments(argv)
    if not (args.do_train or args.do_eval or args.do_predict):
        raise ValueError("There is nothing to do. Pass --do_train, --do_eval or --do_predict.")
    logging.basicConfig(format="%(message)s", level=logging.WARNING if args.should_log else logging.ERROR)
    checkpoint = choose_checkpoint(args) if args.do_train else None
    tune_process()
    set_seed(args.seed)

    model, tokenizer = load_model(model_args)
    data = prepare_data(model, tokenizer, model_args, data_args, args)
    trainer = QuestionAnsweringTrainer(
        model,
        args,
        train_dataset=data.train,
        eval_dataset=data.validation,
        data_collator=data.collator,
        processing_class=tokenizer,
        sources=data.sources,
    )

    def report(split: str, metrics: dict[str, float], samples: int) -> None:
        metrics[f"{split}_samples"] = samples
        trainer.log_metrics(split, metrics)
        trainer.save_metrics(split, metrics)

    if args.do_train:
        if checkpoint:
            logging.warning("Resuming from %s.", checkpoint)
        report("train", trainer.train(checkpoint).metrics, data.train_questions)
        trainer.save_model()
    if data.validation:
        metrics = trainer.evaluate()
        report("eval", metrics, len(data.validation.examples))
        if args.do_train and "eval_best_f1_thresh" in metrics:
            model.config.null_score_diff_threshold = metrics["eval_best_f1_thresh"]
            trainer.save_model()
    if data.test:
        report(
            "predict", trainer.predict(data.test, metric_key_prefix="predict").metrics or {}, len(data.test.examples)
        )
    if args.do_train:
        trainer.create_model_card()
        trainer.save_state()
    if args.push_to_hub:
        trainer.push_to_hub()


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (ValueError, OSError, FloatingPointError) as error:
        if os.environ.get("HF_MRC_DEBUG"):
            raise
        sys.exit(f"run_qa.py: error: {error}")
