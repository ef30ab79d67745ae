from kgserve.cli.inputs import read_labelled_input
from kgserve.cli.options import Reading


def test_a_label_table_goes_over_what_the_graphs_file_says(tmp_path):
    file, labels = tmp_path / "graph.csv", tmp_path / "labels.csv"
    file.write_text("head,head_name,tail,tail_name\nn0,kiln,n1,bowl\nn2,wheel,,\n")
    labels.write_text("id,label\nn1,dish\n")
    graph, table = read_labelled_input(file, Reading(skip_incomplete=True), lambda *_: None, labels)

    assert graph.to_frame().rows() == [("n0", "linked_to", "n1")]
    assert dict(table.select("name", "value").rows()) == {"n0": "kiln", "n1": "dish"}
