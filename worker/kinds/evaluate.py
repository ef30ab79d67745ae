"""Measuring how well a snapshot ranks facts that it has not seen."""

from typing import Any

from kgserve.options import EvaluateRequest
from model.predictor import evaluation
from model.predictor.answering import Predictor
from worker.kinds.context import Context


def evaluate(context: Context) -> dict[str, Any]:
    method, tests = context.options(EvaluateRequest).method, context.job.graphs[1:]
    with context.snapshot() as folder:
        if tests:
            test = context.tenant.graphs.load(tests[0].folder)
            measured = evaluation.evaluate(
                Predictor.open(folder), test, method=method, progress=context.progress
            )
        else:
            measured = evaluation.hold_out_evaluation(folder, method)
    return {**context.provenance(), "method": method, **measured.model_dump(mode="json")}
