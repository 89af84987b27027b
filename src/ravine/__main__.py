from ravine.cli.main import program

raise SystemExit(program())
