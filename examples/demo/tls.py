"""A private certificate authority."""

import ssl

import trustme


class Authority:
    def __init__(self, folder, key_type=trustme.KeyType.ECDSA):
        self.ca = trustme.CA(key_type=key_type)
        self.ca_file, self.server_file = folder / "ca.pem", folder / "server.pem"
        self.ca.cert_pem.write_to_path(self.ca_file)
        certificate = self.ca.issue_cert("127.0.0.1", "localhost", key_type=key_type)
        certificate.private_key_and_cert_chain_pem.write_to_path(self.server_file)
        self.server_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(self.server_context)
