"""Live video: network packets go in, and whole pictures come out.

The way leads through `listening` or `rtsp`, then `rtp` or `transport_stream`, then `assembly`, and ends in `stream`.
FFmpeg only decodes. Its own RTP and MPEG-TS readers hold each frame back until the next begins, and lose the stream
when its sender restarts with another codec.
"""
