# One adapter's link trains narrow, and a check of the bandwidth between pairs finds it.
# For today's speeds: fauxfab play slow-rail.yaml rail:4,rails=2,speed=NDR --slowdown 20
version: 1
fabric: rail:4,rails=2,speed=QDR --slowdown 8
steps:
  - pick: {victim: host, adapter: [mlx5_0, mlx5_1]}
    steps:
      - link degrade "$victim $adapter" --width 1x
      - run: sh pairwise-bandwidth.sh $(fauxfab hosts)
        fails: true
        expect: "Slow: $victim $adapter."
