"""The plug-in example costs nothing for each trip until its class arrives."""

from plugin.__main__ import main


def test_the_event_is_free_until_the_plugin_keeps_one(capsys):
    main()
    lines = capsys.readouterr().out.splitlines()
    assert [f"trip {trip}: 1 objects so far" for trip in (0, 1000, 2000)] == lines[1:4]
    assert f"the sum is {sum(trip * trip for trip in range(2000))}" in lines
    assert lines[-1] == "the plug-in has kept the event of trip 2000"
