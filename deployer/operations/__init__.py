"""Operating a deployed warehouse: status, logs, rejected rows, reverts and table comparisons."""
