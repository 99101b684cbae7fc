"""Transformers' own `ModelTesterMixin` and `ConfigTester` on each architecture."""

import sys
import unittest
from unittest import mock

import torch
import upstream
from helpers import TINY

from hf_mrc.checkpoints.architectures import ARCHITECTURES
from hf_mrc.reader.lexicon import Lexicon
from hf_mrc.text.layout import CLS, FIRST_WORD, SEP

ModelTesterMixin, ConfigTester = upstream.common_tests()
SIZES = {"vocab_size": 600, "num_vectors": 40, "vector_size": 12, "char_embedding_size": 4, "char_hidden_size": 4}
STATES = {"fusionnet": (5, 12), "qanet": (6, 16), "rnet": (4, 20)}  # how many, and the width of the first


class Inputs:
    batch_size, seq_length, is_training = 3, 12, True

    def __init__(self, architecture):
        self.architecture = architecture
        self.expected_num_hidden_layers, self.hidden_size = STATES[architecture]
        self.num_hidden_layers = 1

    def get_config(self):
        return ARCHITECTURES[self.architecture].config(**SIZES, **TINY[self.architecture])

    def prepare_config_and_inputs_for_common(self):
        ids = torch.randint(FIRST_WORD, SIZES["vocab_size"], (self.batch_size, self.seq_length))
        ids[:, 0], ids[:, 4], ids[:, -1] = CLS, SEP, SEP
        return self.get_config(), {"input_ids": ids, "attention_mask": torch.ones_like(ids)}


class Common(ModelTesterMixin):
    architecture = None

    def __init_subclass__(cls):
        super().__init_subclass__()
        classes = ARCHITECTURES[cls.architecture]
        cls.all_model_classes = classes.model, classes.for_question_answering

    def setUp(self):
        torch.manual_seed(0)
        self.model_tester = Inputs(self.architecture)
        # They train models of random words, which a reader otherwise refuses.
        random_words = mock.patch.object(Lexicon, "has_placeholders", return_value=False)
        random_words.start()
        self.addCleanup(random_words.stop)
        # The tests tell a base model from one with a head by Transformers' lists of its own models' names.
        tests = sys.modules[ModelTesterMixin.__module__]
        for name, kind in zip(("MODEL", "MODEL_FOR_QUESTION_ANSWERING"), self.all_model_classes, strict=True):
            names = getattr(tests, f"{name}_MAPPING_NAMES") | {self.architecture: kind.__name__}
            patch = mock.patch.object(tests, f"{name}_MAPPING_NAMES", names)
            patch.start()
            self.addCleanup(patch.stop)

    @unittest.skip("It wants one [tokens, tokens] map a layer. A reader's maps are between words, of two texts.")
    def test_attention_outputs(self):
        pass

    @unittest.skip("It passes inputs_embeds alone. A reader needs input_ids too, for the words' spelling.")
    def test_inputs_embeds(self):
        pass

    test_inputs_embeds_matches_input_ids = test_inputs_embeds

    @unittest.skip("A reader's vocabulary cannot be resized, since each id stands for a spelling too.")
    def test_resize_tokens_embeddings(self):
        pass

    def test_config(self):
        kind = ARCHITECTURES[self.architecture].config
        ConfigTester(self, config_class=kind, common_properties=["hidden_size"]).run_common_tests()


class TestFusionNet(Common, unittest.TestCase):
    architecture = "fusionnet"


class TestQANet(Common, unittest.TestCase):
    architecture = "qanet"


class TestRNet(Common, unittest.TestCase):
    architecture = "rnet"
