import numpy as np
import polars as pl
import pytest

from kgserve.errors import InvalidInput
from kgserve.examples import AnsweredQuestion
from kgserve.graph import Graph
from kgserve.labels import LabelledGraph
from kgserve.names import Names
from model.graph.adjacency import build_adjacency
from model.retrieval.asking.asker import Asker
from model.retrieval.asking.lessons import Lessons
from model.retrieval.asking.teaching import teach
from model.retrieval.asking.walking import first_level, step
from model.retrieval.neighbourhood import nearest_facts
from model.retrieval.retriever import Retriever

BOOKS = """Red Tide,written_by,Ann Marsh|Salt Road,written_by,Ann Marsh|Glass Bell,written_by,John Lind
Red Tide,published_by,Quill Press|Salt Road,published_by,Harbour House|Glass Bell,published_by,Harbour House
Red Tide,language,Danish|Salt Road,language,English|Glass Bell,language,Swedish|Glass Bell,tag,writer
Red Tide,tag,language|Ann Marsh,place_of_birth,Aarhus|John Lind,place_of_birth,Lund|Ann Marsh,parent,Mary Marsh
Tom Marsh,parent,Ann Marsh|Mary Marsh,place_of_birth,Odense|smoke,causes,cough|fire,causes,smoke"""


def retriever_of(triples, labels=None, **options):
    return Retriever(LabelledGraph.align(Graph.from_triples(triples, **options), labels))


@pytest.fixture(scope="module")
def books():
    return retriever_of(fact.split(",") for fact in BOOKS.replace("\n", "|").split("|"))


def ask(asker, question, entities=None, **options):
    [linked] = asker.retriever.linker.link([question])
    return asker.ask(linked, entities, **{"k": 10, "max_facts": 50} | options)


def likely(asker, question):
    names = asker.retriever.graph.entities.names
    return {names[answer.entity] for answer in ask(asker, question).answers if answer.probability > 0.4}


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("Who wrote Red Tide?", {"Ann Marsh"}),
        ("who is the writer of salt road", {"Ann Marsh"}),
        ("Which books did Ann Marsh write?", {"Red Tide", "Salt Road"}),
        ("what is a book written by John Lind", {"Glass Bell"}),
        ("Where was the author of Glass Bell born?", {"Lund"}),
        ("Which books have the same publisher as Salt Road?", {"Glass Bell"}),
        ("What is the language of the books that share a writer with Red Tide?", {"English"}),
        ("Who is Ann Marsh's mother?", {"Mary Marsh"}),
        ("Whose parent is Ann Marsh?", {"Tom Marsh"}),
        ("What is Tom Marsh's mother's mother's place of birth?", {"Odense"}),
        ("What causes smoke?", {"fire"}),
        ("What does smoke cause?", {"cough"}),
        ("What is caused by smoke?", {"cough"}),
        ("Which books written by Ann Marsh were published by Harbour House?", {"Salt Road"}),
        ("Who wrote the Swedish book published by Harbour House?", {"John Lind"}),
        ("Did John Lind write Glass Bell?", {"Glass Bell"}),
        ("Did John Lind write Red Tide?", set()),
        ("What is the price of Red Tide?", set()),
        ("Who is the dentist of the writer of Red Tide?", set()),
        ("Which books written by John Lind were published by Quill Press?", set()),
    ],
)
def test_untaught_questions(books, question, answers):
    assert likely(Asker(books), question) == answers


def test_given_topics_replace_linking(books):
    names = books.graph.entities.names
    for question, given, answer in (
        ("Who is Annie's mother?", ["Ann Marsh"], "Mary Marsh"),
        ("which books", ["Ann Marsh", "Harbour House"], "Salt Road"),
    ):
        best = ask(Asker(books), question, names.index_all(given).tolist()).answers[0]
        assert (names[best.entity], best.probability > 0.5) == (answer, True)


def test_any_text_is_answered_or_links_nothing(books):
    random = np.random.default_rng(0)
    pieces = [
        "Red Tide",
        "Lund",
        " ",
        "'s",
        "which",
        "what is the",
        "of",
        "\u0301",
        "\ufdfa",
        "½",
        "İ",
        "東",
        "는",
        "\0",
    ]
    for _ in range(300):
        text = " ".join(random.choice(pieces, random.integers(6)))
        assert bool(ask(Asker(books), text).facts) == ("Red Tide" in text or "Lund" in text)


def test_an_entity_without_a_fact_is_a_topic_with_no_answer():
    graph = Graph(
        Names("entity", pl.Series(["Aarhus", "Lund", "Odense"])),
        Names("relation", pl.Series(["near"])),
        np.array([[0, 0, 2]], np.int32),
    )
    asker = Asker(Retriever(LabelledGraph.align(graph, None)))
    found = ask(asker, "What is near Lund?")
    assert ([each.candidate.entity for each in found.topics], found.answers, found.facts) == ([1], [], [])
    assert len(ask(asker, "What is near Lund and near Odense?").facts) == 1


def test_words_that_name_a_relation_are_no_topic(books):
    found = ask(Asker(books), "in which language does the writer of Red Tide write")
    assert [books.titles[topic.candidate.entity] for topic in found.topics] == ["Red Tide"]


@pytest.mark.parametrize("seed", range(4))
def test_facts_are_stated_distinct_within_the_budget_and_joined_to_a_topic(seed):
    random = np.random.default_rng(seed)
    relations = ["likes", "owns", "part_of", "near"]
    ends = random.zipf(1.5, (300, 2)) % 60
    retriever = retriever_of(
        [(f"Zq{a}", random.choice(relations), f"Zq{b}") for a, b in ends], symmetric=["near"]
    )
    stated = set(map(tuple, retriever.graph.graph.with_mirrors().triples.tolist()))
    for _ in range(30):
        words = random.choice([*relations, "of", "and", "same", "who", "'s", *retriever.titles[:4]], 8)
        most = random.integers(0, 30)
        found = ask(Asker(retriever), " ".join(words), max_facts=most)
        triples, reached = (
            [fact.triple for fact in found.facts],
            {each.candidate.entity for each in found.topics},
        )
        assert len(set(triples)) == len(triples) <= most
        assert stated >= {
            *triples,
            *(hop.triple for each in found.answers for way in each.ways for hop in way),
        }
        for head, _, tail in triples:
            assert reached & {head, tail}
            reached |= {head, tail}
        chances = [answer.probability for answer in found.answers]
        assert chances == sorted(chances, reverse=True)
        assert all(0 < chance <= 1 for chance in chances)


def test_a_hub_is_read_in_part_and_still_meets_another_topic():
    hub = [(f"item{number}", "category", "Widgets") for number in range(20_000)]
    retriever = retriever_of([*hub, ("item9999", "made_by", "Zorb"), ("gadget", "made_by", "Zorb")])
    assert likely(Asker(retriever), "Which items in the category Widgets are made by Zorb?") == {"item9999"}
    level = step(retriever.adjacency, first_level(0), 1, -1, 100)
    assert len(level.entities) == 100


def test_relations_take_turns_around_a_topic():
    triples = np.array([[0, 0, tail] for tail in range(1, 50)] + [[0, 1, 50], [50, 0, 51]])
    facts, entities = nearest_facts(build_adjacency(triples, 52, 2), np.array([0], np.int32), 1, 100, 4)
    assert facts.tolist() == [[0, 0, 1], [0, 1, 50], [0, 0, 2]]
    assert entities.tolist() == [0, 1, 50, 2]


def company(people):
    facts = [(f"Pq{n}", "r1", f"Team{n % 7}") for n in people] + [
        (f"Pq{n}", "r2", f"Desk{n}") for n in people
    ]
    return facts + [
        (f"Team{n}", relation, f"{relation}x{n}") for n in range(7) for relation in ("r3", "founded_by")
    ]


def test_teaching_learns_opaque_relations_composes_them_and_outlasts_a_new_version(tmp_path):
    examples = [
        AnsweredQuestion(question=question, answers=[answer])
        for n in range(7)
        for question, answer in (
            (f"what is the crew of Pq{n}", f"Team{n}"),
            (f"what is the perch of Pq{n}", f"Desk{n}"),
            (f"what is the den of Team{n}", f"r3x{n}"),
            (f"what is the den of the crew of Pq{n}", f"r3x{n}"),
        )
    ]
    examples += [AnsweredQuestion(question="who knows", answers=["Pq1"])]
    examples += [AnsweredQuestion(question="the crew of Pq1", answers=["nobody"])]
    lessons, report = teach(retriever_of(company(range(20))), examples)
    assert (report.used, report.held_back, [each.position for each in report.unused]) == (28, 4, [28, 29])
    lessons.save(tmp_path / "lessons")

    later = retriever_of([*company(range(30)), ("Pq29", "a_new_relation", "Aardvark")])
    asker = Asker(later, None, Lessons.load(tmp_path / "lessons"))
    assert likely(Asker(later), "what is the perch of Pq29") == set()
    assert likely(asker, "what is the perch of Pq29") == {"Desk29"}
    assert likely(asker, "what is the den of the crew of Pq29") == {"r3x1"}
    assert likely(asker, "who is the founder of Team3") == {"founded_byx3"}
    assert likely(asker, "what is the salary of Pq29") == set()


def test_answers_may_be_labels_and_useless_examples_are_refused():
    retriever = retriever_of(
        [("Q1", "P1", "Q2")], pl.DataFrame({"name": ["Q1", "Q2"], "label": ["Oslo", "Norway"]})
    )
    assert teach(retriever, [AnsweredQuestion(question="where is Oslo", answers=["Norway"])])[1].used == 1
    with pytest.raises(InvalidInput, match="such as 'Sweden'"):
        teach(retriever, [AnsweredQuestion(question="where is Oslo", answers=["Sweden"])])
