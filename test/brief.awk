# Shortens `go test -v` to each package's result, every skip with its reason,
# and the whole output of a package that failed.
/^=== (RUN|PAUSE|CONT|NAME)/ || /^ *--- PASS/ || /^(PASS$|\?)/ { next }
/^ok/ { printf "%s%s\n", skips, $0; output = skips = ""; fflush(); next }
/^FAIL\t/ { printf "%s%s\n", output, $0; output = skips = ""; fflush(); next }
/--- SKIP|SKIPPED/ { skips = skips $0 "\n" }
{ output = output $0 "\n" }
END { printf "%s", output }
