"""What a study is given: the table, its target, its order in time, and the model."""
