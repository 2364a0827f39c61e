import re


def test_every_command_has_help(gpumake):
    listing = gpumake("--help").stdout.split("Commands")[1]
    for command in re.findall(r"^  ([a-z]+) ", listing, re.MULTILINE):
        assert f"gpumake {command}" in gpumake(command, "--help").stdout


def test_wrong_usage_is_status_2(gpumake):
    assert "Usage" in gpumake(status=2).stderr
    assert "'frobnicate'" in gpumake("frobnicate", status=2).stderr
