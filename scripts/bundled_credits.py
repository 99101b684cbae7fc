"""What the bundled readers learned from, as their cards say it. NOTICE gives the same credits."""

from __future__ import annotations

from typing import NamedTuple

from hf_mrc.checkpoints.cards import GLOVE_CREDIT


class Origin(NamedTuple):
    language: str
    datasets: list[str]
    """Their ids on the Hub."""
    data: str
    credit: list[str]
    limit: str


ENGLISH = Origin(
    "en",
    ["rajpurkar/squad", "rajpurkar/squad_v2"],
    "SQuAD 1.1, the unanswerable questions of 2.0, and five smaller sets",
    [
        "SQuAD 1.1 (Rajpurkar et al. 2016) and 2.0 (Rajpurkar, Jia and Liang 2018) were written by crowdworkers on "
        "Wikipedia articles; CC BY-SA 4.0.",
        "Parts of Natural Questions (Kwiatkowski et al. 2019, CC BY-SA 3.0), TyDi QA (Clark et al. 2020, Apache-2.0), "
        "AfriQA (Ogundepo et al. 2023, CC BY 4.0), FairytaleQA (Xu et al. 2022, Apache-2.0) and Quoref (Dasigi et al. "
        "2019, CC BY 4.0), each labelled by its own annotators.",
        "The teacher, `deepset/tinyroberta-squad2`, is deepset's, under CC BY 4.0.",
        GLOVE_CREDIT,
    ],
    "It reads English. Its training included rows of the dev parts of Natural Questions, AfriQA and Quoref, so scores "
    "on those mean nothing.",
)
ENGLISH_WITH_GENERATED = ENGLISH._replace(
    data=f"{ENGLISH.data}; also generated, model-labelled questions",
    credit=[
        *ENGLISH.credit,
        "The generated questions were written by a tuned `google/flan-t5-small` (Google, Apache-2.0) and labelled by "
        "the teacher.",
        "Their passages were drawn from a pool of Wikipedia (CC BY-SA 3.0), Stack Exchange (CC BY-SA 3.0 and 4.0), "
        "Amazon Web Services' guides (CC BY-SA 4.0), MedQuAD (Ben Abacha and Demner-Fushman 2019, CC BY 4.0), "
        "OpenStax's textbooks and doc2dial (CC BY 3.0), GitHub's site policies and The World Factbook (CC0), and "
        "Python's PEPs and the 18F handbook (public domain).",
    ],
)
CHINESE = Origin(
    "zh",
    ["hfl/cmrc2018"],
    "CMRC 2018, training set, starting from the English FusionNet's weights",
    [
        "CMRC 2018 (Cui et al. 2019) was labelled by its annotators on Wikipedia text. It is under CC BY-SA 4.0. "
        "The English reader's card credits its own data and teacher.",
        "The word vectors are reduced from those of `google-bert/bert-base-multilingual-cased` (Apache-2.0).",
    ],
    "It reads Chinese, and saw only about 10,000 Chinese questions on Wikipedia paragraphs. F1 counts characters.",
)
