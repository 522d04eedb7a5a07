# A week in which one lane of a host's cable loses its light. A check built on mstlink sees that on
# the third day, the counters that ibqueryerrors reads on the sixth, and the link falls on the seventh.
version: 1
fabric: fattree:16,radix=8,speed=NDR
steps:
  - clock pause            # so that the week takes no time
  - traffic start --from host9 --to host1
  - at: 1d
    do: link set host1 rx-power -3 --lane 2
  - run: ./check-optics.sh
    expect: sound
  - at: 3d
    do: link set host1 rx-power -8 --lane 2
  - run: ./check-optics.sh
    fails: true
    expect: lane 2 receives only -8
  - at: 4d
    do: link set host1 rx-power -12 --lane 2
  - at: 5d
    do: link set host1 rx-power -15 --lane 2
  - at: 6d
    run: ./check-optics.sh
    fails: true
    expect: errors have passed FEC
  - run: ibqueryerrors --suppress-common
    expect: 0 bad nodes
  - do: link set host1 rx-power -17 --lane 2
  - at: 6d12h
    run: ibqueryerrors --suppress-common
    fails: true
    expect: SymbolErrorCounter
  - run: ibstat
    expect: "State: Active"
  - at: 7d
    do: link set host1 rx-power -20 --lane 2
  - run: ./check-optics.sh
    fails: true
    expect: the link is not up
