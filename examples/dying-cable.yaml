# A day in which one cable goes from a few errors to flapping, and is replaced.
# Put your own health check in place of ibqueryerrors, to see when it would have told you.
version: 1
fabric: fattree:96,radix=16
seed: 7
steps:
  - clock pause            # so that the day takes no time
  - traffic start --pattern all-to-all --rate 50Gb/s
  - pick: {cable: trunk}
    steps:
      - at: 2h
        run: ibqueryerrors --suppress-common
        expect: 0 bad nodes
      - at: 3h
        do: link errors $cable 3/min
      - at: 9h
        run: ibqueryerrors --suppress-common
        fails: true
        expect: SymbolErrorCounter == 1080
      - at: 12h
        do: link degrade $cable --width 1x
      - run: iblinkinfo | grep -c ' 1X '
        expect: "2"
      - at: 18h
        do: link flap $cable --every 10min --down 20s
      - at: 22h
        do: link up $cable
      - do: counter get $cable LinkDownedCounter
        expect: "26"
  - at: 24h
    do: status
    expect: "Problems   none"
