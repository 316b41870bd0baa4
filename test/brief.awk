# Shortens `go test -v` to each package's result and its skips, and the whole
# output of a package that failed.
function flush(all,    i) {
	for (i = 0; i < n; i++) if (all || line[i] ~ /SKIP|NOT TESTED/) print line[i]
	n = 0
}
/^=== (RUN|PAUSE|CONT|NAME)/ || /^ *--- PASS/ || /^(PASS$|\?)/ { next }
{ line[n++] = $0 }
/^ok  / { flush(0); print; fflush() }
/^FAIL\t/ { flush(1); fflush() }
END { flush(1) }
