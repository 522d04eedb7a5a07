# Random faults, five at a time, under OpenSM and traffic. The same seed gives the same faults.
version: 1
fabric: fattree:32,radix=8 --sm opensm --sm-arg=-F --sm-arg=chaos.conf
seed: 1
steps:
  - traffic start --pattern permutation
  - repeat: 10
    steps:
      - repeat: 5
        pick: {cable: link, other: link, box: switch, victim: [host2, host9, host17, host30]}
        one-of:
          - link down $cable
          - link flap $cable --every 100ms
          - link degrade $cable --width 1x
          - link lossy $cable 5
          - link errors $cable 1000/s
          - link stuck $cable polling
          - link stuck $cable init
          - link connect $cable $other
          - link loopback $cable
          - node off $box
          - node off $victim
          - node mute $victim
          - node mute $box --only PortInfo --percent 50
          - node slow $box 5ms
          - node guid $victim host5
      - wait: 20ms         # so that the manager meets them
      - mend
      # OpenSM 3.3.23 may crash when cables move during a sweep. Then another starts in its place.
      - run: fauxfab standby host1 >/dev/null 2>&1 || true; fauxfab wait --timeout 5s
        within: 1min
      - do: status
        expect: "Problems   none"
      # OpenSM shuns a port that has sent many traps, until it has been quiet for 10 s.
      - {do: status, expect: "blocked  0", within: 30s}
  - {run: ibhosts | wc -l, expect: "32"}
