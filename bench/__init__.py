"""Times ndslab beside its peers. Run `python -m bench --help` from the project's root."""
