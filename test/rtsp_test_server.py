"""GStreamer's RTSP server on loopback, set up as BlueOS does it. It runs in the system's Python, which has `gi`."""

import argparse


def main():
    import gi

    for library in ('Gst', 'GstRtsp', 'GstRtspServer'):
        gi.require_version(library, '1.0')
    from gi.repository import Gio, GLib, Gst, GstRtsp, GstRtspServer

    parser = argparse.ArgumentParser()
    parser.add_argument('port')
    parser.add_argument('pipeline')
    parser.add_argument('--only-udp', action='store_true')
    parser.add_argument('--basic', nargs=2, metavar=('USER', 'PASSWORD'))
    parser.add_argument('--digest', nargs=2, metavar=('USER', 'PASSWORD'))
    parser.add_argument('--certificate', help='a PEM file with its key, for rtsps')
    parser.add_argument('--session-seconds', type=int)
    options = parser.parse_args()

    Gst.init(None)
    server, factory = (
        GstRtspServer.RTSPServer(address='127.0.0.1', service=options.port),
        GstRtspServer.RTSPMediaFactory(),
    )
    factory.set_launch(options.pipeline)
    factory.set_shared(True)
    factory.set_latency(0)
    factory.set_protocols(GstRtsp.RTSPLowerTrans.UDP if options.only_udp else GstRtsp.RTSPLowerTrans.TCP)
    loopback = GstRtspServer.RTSPAddressPool()
    loopback.add_range('127.0.0.1', '127.0.0.1', 20000, 30000, 0)
    factory.set_address_pool(loopback)

    if options.basic or options.digest:
        auth, token, permissions = GstRtspServer.RTSPAuth(), GstRtspServer.RTSPToken(), GstRtspServer.RTSPPermissions()
        token.set_string('media.factory.role', 'viewer')
        for permission in ('access', 'construct'):
            permissions.add_permission_for_role('viewer', f'media.factory.{permission}', True)
        factory.set_permissions(permissions)
        if options.basic:
            auth.add_basic(GstRtspServer.RTSPAuth.make_basic(*options.basic), token)
        else:
            auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
            auth.add_digest(*options.digest, token)
        if options.certificate:
            auth.set_tls_certificate(Gio.TlsCertificate.new_from_file(options.certificate))
        server.set_auth(auth)

    def shorten(_client, session):
        session.set_timeout(options.session_seconds)
        session.set_property('extra-timeout', 0)

    if options.session_seconds:
        server.connect('client-connected', lambda _, client: client.connect('new-session', shorten))
        GLib.timeout_add(100, lambda: server.get_session_pool().cleanup() >= 0)
    server.get_mount_points().add_factory('/video', factory)
    server.attach(None)
    GLib.MainLoop().run()


if __name__ == '__main__':
    main()
