"""Make the int8 graphs that ship in the package, so that the default readers answer without an export.

    python scripts/bundle_graphs.py

Run it after changing the weights or the vocabulary of fusionnet or fusionnet-zh. A test says when that is needed.
"""

from __future__ import annotations

import hashlib
import os
from dataclasses import replace
from pathlib import Path

import onnx
from onnx import TensorProto, helper
from safetensors.numpy import load_file

from hf_mrc.backends.cutters import cutter_for
from hf_mrc.backends.export_format import MODEL_FILE, ExportSettings
from hf_mrc.backends.onnx import import_runtime, open_session, session_options
from hf_mrc.checkpoints.bundle import BUNDLED, CHINESE_READER, DEFAULT_READER, bundled_files
from hf_mrc.checkpoints.loading import load_checkpoint
from hf_mrc.exporting.export import settings_for
from hf_mrc.exporting.quantizing import quantize
from hf_mrc.exporting.tracing import trace
from hf_mrc.exporting.verifying import verify
from hf_mrc.storage import new_folder

SHIPPED = {DEFAULT_READER: 13_000, CHINESE_READER: 3_800}
"""How many common words each graph holds. Each costs 164 bytes, and the two graphs together must stay under 6 MB."""
_SMALLEST_TABLE = 10_000  # values; a smaller one is not worth an input
_DOMAINS = ("", "com.microsoft")


def fingerprint(name: str) -> str:
    """A hash of the weights and word tables that a reader's graph is made from."""
    files = [file for file in bundled_files(name) if file.suffix == ".safetensors"]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def bundle_graph(name: str, folder: Path) -> None:
    """Write a bundled reader's graph, for one row at a time, into a new folder."""
    model, tokenizer = load_checkpoint(name)
    cutter = cutter_for(model.eval(), tokenizer)
    config, weights, tokenizer_file, lexicon = bundled_files(name)

    def relative(file: Path) -> str:
        return Path(os.path.relpath(file, folder)).as_posix()

    graph = quantize(trace(model, cutter, common_ids=SHIPPED[name]), by_channel=False)
    graph.doc_string = fingerprint(name)
    tables = {table: relative(file) for file in (weights, lexicon) for table in make_tables_inputs(graph.graph, file)}
    settings = replace(
        settings_for(model, cutter, int8=True),
        answers={},
        single_row=True,
        config=relative(config),
        tokenizer=relative(tokenizer_file),
        tables=tables,
    )
    with new_folder(folder) as temporary:
        onnx.save(graph, temporary / MODEL_FILE)
        optimize(temporary, settings)
        replace(settings, optimized=True).write(temporary)
        verify(temporary, model, cutter)


def make_tables_inputs(graph: onnx.GraphProto, file: Path) -> list[str]:
    """Make inputs of the large tables that the graph looks rows up in and this file holds. Return their names."""
    names = []
    for name, table in load_file(file).items():
        lookups = [node for node in graph.node if node.op_type == "Gather" and node.input[0].endswith(f".{name}")]
        if not lookups or table.size < _SMALLEST_TABLE:
            continue
        copy = next(tensor for tensor in graph.initializer if tensor.name == lookups[0].input[0])
        graph.initializer.remove(copy)
        stored_type = helper.np_dtype_to_tensor_dtype(table.dtype)
        graph.input.append(helper.make_tensor_value_info(name, stored_type, table.shape))
        for lookup in lookups:
            lookup.input[0] = name
            if stored_type == TensorProto.FLOAT16:  # as weights are stored
                result, lookup.output[0] = lookup.output[0], f"{lookup.output[0]}/half"
                cast = helper.make_node("Cast", [lookup.output[0]], [result], to=TensorProto.FLOAT)
                graph.node.insert(list(graph.node).index(lookup) + 1, cast)
        names.append(name)
    return names


def optimize(folder: Path, settings: ExportSettings) -> None:
    """Replace the folder's graph by ONNX Runtime's rewrite of it, at the highest level that suits any processor."""
    rewritten = folder / "optimized.onnx"
    options = session_options(num_threads=1)
    options.graph_optimization_level = import_runtime().GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(rewritten)
    open_session(folder, settings, options)
    graph = onnx.load(rewritten)
    rewritten.unlink()
    # It lists every set of operators that it knows, and an older ONNX Runtime would refuse the newest.
    for unused in [opset for opset in graph.opset_import if opset.domain not in _DOMAINS]:
        graph.opset_import.remove(unused)
    del graph.graph.value_info[:]
    onnx.save(graph, folder / MODEL_FILE)


def main() -> None:
    for name in SHIPPED:
        folder = BUNDLED / name / "int8"
        for file in folder.glob("*"):
            file.unlink()
        bundle_graph(name, folder)
        print(f"{folder / MODEL_FILE}: {(folder / MODEL_FILE).stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
