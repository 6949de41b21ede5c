"""The sections of the run's report, a stage each."""
