"""What `watch` can be pointed at, and how each kind is opened."""

import re
import ssl
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import av
import certifi
from av.container import InputContainer
from av.video.stream import VideoStream

from roadtell.arguments import is_url, without_secrets
from roadtell.errors import RoadtellError
from roadtell.storage.paths import check_url, locate
from roadtell.video.container import DECODER_OPTIONS, SELF_CONTAINED_FORMATS, main_stream, open_video

_OPEN_S, _SILENCE_S, _PLAYLIST_SILENCE_S = 5.0, 4.0, 30.0
# FFmpeg would study five seconds of a stream before it gave up one picture.
_QUICK_START = {"analyzeduration": "500000", "fpsprobesize": "0"}
_PROTOCOLS = {
    "rtsp": "rtsp,rtsps,rtp,tcp,tls",
    "http": "http,https,httpproxy,tcp,tls,crypto",
    "rtmp": "rtmp,rtmps,tcp,tls",
}
_WEBCAM_FORMATS = {"darwin": "avfoundation", "win32": "dshow"}


class LoginError(RoadtellError):
    """Trying again will not help, and may lock the account."""


@dataclass(frozen=True)
class Source:
    kind: Literal["file", "pipe", "stream", "webcam"]
    name: str  # safe to show
    address: str = field(repr=False)

    @classmethod
    def of(cls, text: str) -> Self:
        if is_url(text) and _family(text) in _PROTOCOLS:
            return cls("stream", without_secrets(text), text)
        if text == "-":
            return cls("pipe", "standard input", "pipe:0")
        if not is_url(text) and Path(text).is_fifo():
            return cls("pipe", text, f"file:{text}")
        if text.startswith(("/dev/video", "/dev/v4l/", "video=")):
            return cls("webcam", text, text)
        if text.isdecimal() and not Path(text).is_file():
            return cls("webcam", f"webcam {text}", f"/dev/video{text}" if sys.platform == "linux" else f"{text}:none")
        check_url(text)
        if (name := without_secrets(text)) != text and not is_url(text) and not Path(text).exists():
            raise RoadtellError(f"{name}: no such file; a stream's address begins with rtsp:// or http://")
        return cls("file", text, text)

    @property
    def is_over_http(self) -> bool:
        return self.kind == "stream" and _family(self.address) == "http"

    def open(self) -> tuple[InputContainer, VideoStream]:
        if self.kind == "file":
            return open_video(locate(self.address))
        try:
            container = self._open()
        except av.FFmpegError as error:
            # Its own text has the address in it, so it is not passed on even as a cause.
            if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
                hint = "write any of @ / ? # % in them as %40 %2F %3F %23 %25"
                raise LoginError(f"{self.name}: the user name or password was refused; {hint}") from None
            raise RoadtellError(f"{self.name}: {self._cause(error)}") from None
        try:
            return container, main_stream(self.name, container)
        except RoadtellError:
            container.close()
            raise

    def _open(self) -> InputContainer:
        options = {**DECODER_OPTIONS, **_QUICK_START}
        if self.kind == "webcam":
            rate = {"framerate": "30"} if sys.platform == "darwin" else {}
            return av.open(self.address, "r", _WEBCAM_FORMATS.get(sys.platform, "v4l2"), options | rate)
        formats = f"{SELF_CONTAINED_FORMATS},mjpeg,mpjpeg,jpeg_pipe"
        if self.kind == "pipe":
            options |= {"format_whitelist": formats, "protocol_whitelist": "pipe,file"}
            return av.open(self.address, "r", options=options)
        # A playlist opens the addresses that it lists, so it has to be asked for by name.
        is_playlist = bool(re.match(r"[^?#]*\.m3u8($|[?#])", self.address, re.IGNORECASE))
        options |= {
            "format_whitelist": f"{formats},rtsp{',hls,aac' if is_playlist else ''}",
            "protocol_whitelist": _PROTOCOLS[_family(self.address)],
            "rtsp_transport": "tcp",  # UDP loses packets whenever the models keep the reader waiting
            "allowed_media_types": "video",
            "tls_verify": "1",
            "ca_file": ssl.get_default_verify_paths().cafile or certifi.where(),
        }
        scheme, slashes, rest = self.address.partition("://")
        timeout = _OPEN_S, _PLAYLIST_SILENCE_S if is_playlist else _SILENCE_S
        return av.open(scheme.lower() + slashes + rest, "r", options=options, timeout=timeout)

    def _cause(self, error: av.FFmpegError) -> str:
        if isinstance(error, av.ExitError):
            return "it does not answer"
        if isinstance(error, av.InvalidDataError | av.ArgumentError | EOFError):
            return "no video in a format that roadtell reads"
        if self.kind == "webcam" and isinstance(error, FileNotFoundError):
            return "no such camera"
        is_secure = self.address.partition(":")[0].lower() in ("https", "rtsps", "rtmps")
        hint = "; if its certificate is your own, name it in SSL_CERT_FILE" if is_secure and error.errno == 5 else ""
        return f"{error.strerror}{hint}"


def _family(url: str) -> str:
    return url.partition(":")[0].lower().removesuffix("s")
