"""The first few random programs. `python -m loading` runs as many as are wanted."""

from loading.__main__ import main


def test_split_programs_do_what_whole_ones_do(tmp_path, capfd):
    assert main(["--count", "3", "--jobs", "1", "--out", str(tmp_path)]) == 0
    assert "'frames that left'" in capfd.readouterr().out
