"""The command line: one file a command, each parsing options, calling the library and printing."""
