#!/bin/sh
# A health check for a host's links, which works unchanged on real ones. It fails if a link is down,
# has uncorrected errors, or has a lane within 3 dB of its module's alarm for too little light.
set -eu

# mstlink wants root. On an emulated host, the pretence is enough.
as_root=
[ "$(id -u)" = 0 ] || as_root=fakeroot

status=0
for path in /sys/class/infiniband/mlx5_*; do
	device=${path##*/}
	$as_root mstlink -d "$device" --show_module --show_counters |
		sed 's/\x1b\[[0-9;]*m//g' |
		awk -v device="$device" -F ' *: ' '
			function complain(text) { print device ": " text; is_bad = 1 }
			$1 == "State" { state = $2 }
			$1 == "Effective Physical Errors" && $2 + 0 > 0 { complain($2 " errors have passed FEC") }
			$1 == "Rx Power Current [dBm]" && split($2, parts, / \[|\.\./) == 3 {
				count = split(parts[1], lanes, ",")
				for (lane = 1; lane <= count; lane++)
					if (lanes[lane] + 0 < parts[2] + 3)
						complain("lane " lane " receives only " lanes[lane] " dBm")
			}
			END {
				if (state != "Active") complain("the link is not up")
				if (!is_bad) print device ": sound"
				exit is_bad
			}' || status=1
done
exit $status
