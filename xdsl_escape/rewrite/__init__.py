"""The tools with which passes edit IR. They decide nothing."""
