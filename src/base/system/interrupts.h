/* Lets a command that runs programs finish its work after Ctrl-C. */
#pragma once

/* From now on SIGINT, SIGTERM and SIGHUP do not end this process, but are noted. */
void pw_catch_interrupts(void);
/* For a caller that blocks signals and takes them itself. It ignores those that are no
 * interruption. */
void pw_note_interruption(int number);
/* The signal that came, even if it is blocked, or 0. */
int pw_interruption(void);
/* Lets the command run more programs, to wind up its work, until the next signal. */
void pw_forget_interruption(void);
/* A descriptor that becomes readable at an interruption, and when a child changes state. */
int pw_signal_descriptor(void);
/* Empties it. */
void pw_take_signals(void);
