/* The commands of qprof-record. argv[0] is the command's name; each returns the exit status. */
#pragma once

int qp_command_record(char **argv);
int qp_command_attach(char **argv);
int qp_command_ps(char **argv);
int qp_command_doctor(char **argv);
int qp_command_recipe(char **argv);
