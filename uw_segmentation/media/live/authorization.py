"""Logs in to an RTSP server. Its challenges go in; the `Authorization` header of each request comes out (RFC 7616)."""

import base64
import hashlib
import secrets
from urllib.request import parse_http_list, parse_keqv_list

_HASHES = {'MD5': hashlib.md5, 'SHA-256': hashlib.sha256}
_CLIENT_NONCE_BYTES = 8


class Login:
    def __init__(self, user: str, password: str) -> None:
        self._user, self._password = user, password
        self._digest: dict[str, str] | None = None
        self._is_basic = False
        self._uses = 0

    def accept(self, challenges: list[str]) -> None:
        """Take a reply's `WWW-Authenticate` headers. Digest is preferred, since it does not send the password."""
        for challenge in challenges:
            scheme, _, rest = challenge.partition(' ')
            if scheme.lower() == 'digest':
                pairs = [pair for pair in parse_http_list(rest) if pair.partition('=')[2]]
                fields = {name.lower(): value for name, value in parse_keqv_list(pairs).items()}
                if fields.get('algorithm', 'MD5').upper() in _HASHES:
                    self._digest, self._uses = fields, 0
                    break
            self._is_basic |= scheme.lower() == 'basic'

    def headers(self, method: str, url: str) -> dict[str, str]:
        if self._digest is not None:
            return {'Authorization': 'Digest ' + self._digest_answer(self._digest, method, url)}
        login = base64.b64encode(f'{self._user}:{self._password}'.encode()).decode()
        return {'Authorization': f'Basic {login}'} if self._is_basic else {}

    def _digest_answer(self, challenge: dict[str, str], method: str, url: str) -> str:
        def hashed(*parts: str) -> str:
            return _HASHES[challenge.get('algorithm', 'MD5').upper()](':'.join(parts).encode()).hexdigest()

        realm, nonce = challenge.get('realm', ''), challenge.get('nonce', '')
        quoted = {'username': self._user, 'realm': realm, 'nonce': nonce, 'uri': url}
        bare = {'algorithm': challenge['algorithm']} if 'algorithm' in challenge else {}
        salt = [nonce]
        if 'qop' in challenge:
            self._uses += 1
            quoted['cnonce'] = secrets.token_hex(_CLIENT_NONCE_BYTES)
            bare |= {'qop': 'auth', 'nc': f'{self._uses:08x}'}
            salt += [bare['nc'], quoted['cnonce'], bare['qop']]
        if 'opaque' in challenge:
            quoted['opaque'] = challenge['opaque']
        quoted['response'] = hashed(hashed(self._user, realm, self._password), *salt, hashed(method, url))
        fields = {name: f'"{value}"' for name, value in quoted.items()} | bare
        return ', '.join(f'{name}={value}' for name, value in fields.items())
