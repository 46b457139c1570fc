# Teach spamctl when a user moves a message into a junk folder, or out of one to keep it.
require ["copy", "environment", "imapsieve", "index", "special-use", "variables",
         "vnd.dovecot.environment", "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];

# Add your own names, each between two bars and without the prefix INBOX. Then run sievec.
# Where good mail is kept, besides the inbox and folders marked \Archive:
set "ham_folders" "|Archive|";
# Where spam is put, besides folders marked \Junk:
set "junk_folders" "
  |Junk|Spam|Junk Email|Junk E-mail|Junk Mail|Bulk Mail|Junk-E-Mail|
  |Spamverdacht|Courrier indésirable|Indésirables|Pourriel|Correo no deseado|
  |Posta indesiderata|Lixo Eletrônico|Ongewenste e-mail|Skräppost|
  |Wiadomości-śmieci|Спам|Нежелательная почта|迷惑メール|垃圾邮件|";

if environment :matches "imap.mailbox" "*" { set "folder" "${1}"; }
if string :matches "${folder}" ["INBOX.*", "INBOX/*", "*"] { set "name" "${1}"; }

if anyof (
  specialuse_exists "${folder}" "\\Junk",
  string :comparator "i;ascii-casemap" :contains "${junk_folders}" "|${name}|"
) {
  set "label" "spam";
} elsif anyof (
  string :is "${folder}" "INBOX",
  specialuse_exists "${folder}" "\\Archive",
  string :comparator "i;ascii-casemap" :contains "${ham_folders}" "|${name}|"
) {
  set "label" "ham";
} else {
  stop;
}

# Find what the message was taken for until now.
set "was" "ham";
if environment :is "imap.cause" "COPY" {
  if environment :matches "vnd.dovecot.mailbox-from" "*" { set "source" "${1}"; }
  if string :matches "${source}" ["INBOX.*", "INBOX/*", "*"] { set "name" "${1}"; }
  if anyof (
    specialuse_exists "${source}" "\\Junk",
    string :comparator "i;ascii-casemap" :contains "${junk_folders}" "|${name}|"
  ) {
    set "was" "spam";
  }
} else {
  # Some clients move by uploading a copy (APPEND), and so does a migration. Mail that this site
  # delivered has spamctl's verdict, and did not come by LMTP to another host.
  if environment :matches "host" "*" { set "host" "${1}"; }
  if environment :matches "vnd.dovecot.config.hostname" "?*" { set "host" "${0}"; }
  if anyof (
    not header :matches ["X-Spam-Status", "X-Spamctl-Status"] "* required=*tests=*verdict=*",
    allof (
      header :index 1 :contains "Received" "with LMTP",
      not header :index 1 :contains "Received" "by ${host} "
    )
  ) {
    stop;
  }
  # An upload does not say where it comes from. Flagged mail was filed in Junk. Other mail began in
  # the inbox, so a user who uploads it there is taking it back.
  if anyof (header :is "X-Spam-Flag" "YES", string :is "${folder}" "INBOX") {
    set "was" "spam";
  }
}

if allof (not string :is "${label}" "${was}", environment :matches "imap.user" "*") {
  pipe :copy "learn" ["${label}", "${1}"];
}
