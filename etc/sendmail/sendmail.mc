dnl Add to /etc/mail/sendmail.mc, above the MAILER lines, then run sendmailconfig.
dnl
dnl There is no F= flag: while spamctl is stopped or hung, mail is delivered unscored.
dnl For a daemon on the default TCP socket, write S=inet:8895@127.0.0.1.
INPUT_MAIL_FILTER(`spamctl', `S=unix:/var/spool/postfix/spamctl/spamctl.sock, T=C:5s;S:10s;R:30s;E:1m')dnl
