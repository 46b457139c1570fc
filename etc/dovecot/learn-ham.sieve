# A user has moved a message out of Junk. Throwing it away does not make it good mail.
require ["copy", "environment", "imapsieve", "special-use", "variables", "vnd.dovecot.pipe"];

if environment :matches "imap.mailbox" "*" {
  set :lower "name" "${1}";
  set "folder" "${1}";
}
if anyof (
  specialuse_exists "${folder}" "\\Trash",
  specialuse_exists "${folder}" "\\Junk",
  # Clients also make folders of their own, which the server does not know for what they are.
  string :contains "${name}"
    ["trash", "deleted", "junk", "spam", "papierkorb", "corbeille", "papelera", "cestino"]
) {
  stop;
}
if environment :matches "imap.user" "*" {
  pipe :copy "learn" ["ham", "${1}"];
}
