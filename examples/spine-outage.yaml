# A spine loses power under load. OpenSM routes around it, and programs it again when it is back.
version: 1
fabric: fattree:16,radix=8 --sm opensm
steps:
  - traffic start --pattern permutation
  - node off spine1
  - wait: settled
  - run: ibswitches | wc -l
    expect: "5"
  - trace host1 host16
  - node on spine1
  - wait: settled
  - do: status
    expect: "Problems   none"
