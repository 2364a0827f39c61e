#pragma once

// What distccd runs in place of a compiler: `gpumake-worker -c BUNDLE -o ANSWER`. It fails only if
// this machine cannot serve, which makes distcc pass it over for a while. A step that fails leaves
// the answer empty, and the client finds out why by running it.
int worker_main(int argc, char **argv);
