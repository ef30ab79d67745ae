"""Questions in words, and teaching, on local files."""

from pathlib import Path

import orjson
from pydantic import ValidationError

from kgserve.cli.asking_options import AskArguments
from kgserve.cli.inputs import read_labelled_input, validated
from kgserve.cli.options import Reading
from kgserve.cli.outputs import staged_output
from kgserve.errors import InvalidInput
from kgserve.examples import TeachRequest, WordedQuestion
from kgserve.labels import LabelledGraph
from kgserve.links import Row
from kgserve.progress import Progress
from model.predictor.answering import Predictor
from model.retrieval.asking import teaching
from model.retrieval.asking.asker import Asker
from model.retrieval.asking.lessons import Lessons
from model.retrieval.retriever import Retriever
from service import asking
from service.schemas.asking import AskOptions


def ask(file: Path, arguments: AskArguments, reading: Reading, progress: Progress) -> Row:
    question, options = validated(WordedQuestion, vars(arguments)), validated(AskOptions, vars(arguments))
    lessons = Lessons.load(arguments.lessons) if arguments.lessons else None
    graph = LabelledGraph.align(*read_labelled_input(file, reading, progress, arguments.labels))
    progress("answering", 0.5)
    return asking.ask(
        Asker(Retriever(graph), Predictor.open(file) if file.is_dir() else None, lessons), question, options
    )


def teach(
    file: Path, examples: Path, output: Path, labels: Path | None, reading: Reading, progress: Progress
) -> Row:
    request = _read_examples(examples)
    with staged_output(output, ["safetensors"], inputs=[file, examples]) as staged:
        graph = LabelledGraph.align(*read_labelled_input(file, reading, progress, labels))
        lessons, report = teaching.teach(Retriever(graph), request.examples, progress)
        lessons.save(staged)
    return {"output": str(output), **report.model_dump()}


def _read_examples(path: Path) -> TeachRequest:
    """From JSON lines, a JSON list, or the body of the HTTP request."""
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    try:
        try:
            read = orjson.loads(content)
        except orjson.JSONDecodeError:
            read = [orjson.loads(line) for line in content.splitlines() if line.strip()]
        examples = read.get("examples", [read]) if isinstance(read, dict) else read
        return TeachRequest(examples=examples)
    except orjson.JSONDecodeError as error:
        fault = f"{error.doc[:60]!r} is not JSON"
    except ValidationError as error:
        issue = error.errors()[0]
        fault = f"{'.'.join(map(str, issue['loc']))}: {issue['msg']}"
    raise InvalidInput(f'{path}: {fault}. Each line should be like {{"question": "…", "answers": ["…"]}}.')
