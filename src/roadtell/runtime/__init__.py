"""Model folders, downloads, compiling and caching."""

from roadtell.runtime.privacy import silence_telemetry

# Every use of OpenVINO, NNCF and the hub goes through this package, so this comes first.
silence_telemetry()
