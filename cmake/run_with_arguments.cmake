# Runs `program` with the arguments that the environment variable EINLOOM_ARGS holds, in shell quoting.
cmake_minimum_required(VERSION 3.25)

separate_arguments(arguments UNIX_COMMAND "$ENV{EINLOOM_ARGS}")
execute_process(COMMAND "${program}" ${arguments} COMMAND_ERROR_IS_FATAL ANY)
