"""SMTP, IMAP, and the messages that they carry."""
