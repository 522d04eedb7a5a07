#!/bin/sh
# Measures each host against the next, rail by rail, and names each adapter that is slow with both of
# its neighbours. It would run as it is on a real cluster. Usage: pairwise-bandwidth.sh HOST...
set -eu

# It prints the Gb/s at which one host reads from another, on one adapter of each.
measure() {
	command="ib_read_bw -F --report_gbits -n 1000 -d $3"
	ssh -n "$2" "$command" >/dev/null 2>&1 &
	tries=0
	until report=$(ssh -n "$1" "$command $2" 2>&1); do
		[ $((tries += 1)) -lt 50 ] || { echo "$report" >&2 && exit 2; }
		sleep 0.02
	done
	wait
	echo "$report" | awk '$1 == 65536 { print $4 }'
}

for previous; do :; done
results=$(for host; do
	for adapter in $(ssh -n "$host" ibstat -l); do
		speed=$(measure "$previous" "$host" "$adapter")
		echo "$adapter $previous $host $speed"
	done
	previous=$host
done)

echo "$results" | sort | awk '
	{ printf "%s: %s from %s, %s Gb/s\n", $1, $2, $3, $4; rows[NR] = $0; if ($4 > best) best = $4 }
	END {
		for (row in rows) {
			split(rows[row], word)
			for (end = 2; end <= 3 && word[4] < best / 2; end++)
				if (++slow[word[end] " " word[1]] == 2) found = found " " word[end] " " word[1]
		}
		print found ? "Slow:" found "." : "All is well."
		exit found != ""
	}'
