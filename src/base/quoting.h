// Words written so that a shell, or the like, reads them back unchanged.
#pragma once

// The word as it is if that is safe, else in single quotes.
char *shell_word(const char *word);

// Such words, joined by spaces.
char *shell_join(const char *const *words);

// The text with a backslash before each of the `special` characters.
char *backslash_escape(const char *text, const char *special);
