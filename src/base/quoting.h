// Words written so that a POSIX shell reads them back unchanged.
#pragma once

// The word as it is if that is safe, else in single quotes.
char *shell_word(const char *word);

// Such words, joined by spaces.
char *shell_join(const char *const *words);
