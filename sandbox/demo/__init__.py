"""The demo. Each scenario is a module with `run_scenario(demo)`."""

SCENARIOS = ("forecasts", "energy", "business")
