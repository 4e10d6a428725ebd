"""Live video: network packets go in, and whole pictures come out.

A packet comes through `listening` or `rtsp` to `senders`, is unwrapped by `rtp` or `transport_stream`, and becomes part
of a frame in `assembly`. `stream` hands the frames to `decoding`, which is all that FFmpeg does: its own RTP and
MPEG-TS readers hold each frame back until the next begins, and do not follow a sender that restarts with another codec.
"""
