"""The flexible learners that the noise floor's references are built from."""
