# All that a build needs, for any Linux and without root. See docs/install.md.
name: sennit
channels: [conda-forge, nodefaults]
dependencies:
  - gxx=14
  - sysroot_linux-64=2.28  # what is built runs on any system with this glibc or a later one
  - cmake>=3.26
  - ninja
  - cli11
  - fmt
  - libhwy
  - libzip
  - opencl-headers
  - xbyak
  - xxhash
  - zlib
  - python=3.12
  - pip
