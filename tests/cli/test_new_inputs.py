import pytest

COMMANDS = [
    ["cluster", "w", "--assign"],
    ["map", "w", "--place"],
    ["outliers", "w"],
    ["predict", "w", "count"],
]


def test_every_command_reads_a_file_for_words_in_the_same_way(cli, store, tmp_path, topic_lines):
    space = store.train_words("w", topic_lines, dim=4, epochs=1)
    space.cluster(k=2), space.map("pca"), space.outliers()
    (vectors := tmp_path / "new.txt").write_text("t0w0 1 0 0 0\nt1w1 0 1 0 0\n")
    (lines := tmp_path / "lines.txt").write_text("t0w0 t0w1\nt1w1\nt2w2 t2w3 t2w4\n")

    def keys(*arguments):
        result = cli(*arguments, "--format", "csv")
        return [line.split(",")[0].strip('"') for line in result.out.splitlines()[1:]] or result.err

    for command in COMMANDS:
        assert keys(*command, vectors) == ["t0w0", "t1w1"]
        assert len(keys(*command, lines, "--texts")) == 3
        assert cli(*command, lines).status == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_the_two_readings_exclude_each_other(cli, store, command):
    store.import_vectors("w", [[1.0, 0.0]])
    assert "not both" in cli(*command, "new.txt", "--texts", "--vectors").err


def test_a_file_with_a_bare_name_is_embedded_and_not_its_name(cli, store, topic_lines, tmp_path, monkeypatch):
    store.train_words("w", topic_lines, method="svd", dim=4)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").write_text("t1w1\nt2w2\nt3w3\n")
    assert cli("embed", "w", "notes", "-o", "out.jsonl").status == 0
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 3
