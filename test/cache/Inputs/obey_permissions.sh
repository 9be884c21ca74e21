#!/bin/sh
# Runs a command that permission bits apply to, even as root.
[ "$(id -u)" != 0 ] || set -- setpriv --bounding-set -dac_override --inh-caps -dac_override "$@"
exec "$@"
