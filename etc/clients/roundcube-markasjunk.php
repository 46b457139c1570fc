<?php
// Roundcube: install as plugins/markasjunk/config.inc.php, and add 'markasjunk' to $config['plugins'].
// Roundcube quotes the login (%u) and the file (%f) for the shell by itself.

$config['markasjunk_learning_driver'] = 'cmd_learn';
$config['markasjunk_spam_cmd'] = '/usr/bin/spamctl train-spam --quiet --user=%u %f';
$config['markasjunk_ham_cmd'] = '/usr/bin/spamctl train-ham --quiet --user=%u %f';

// Dragging a message into Junk teaches too, and so does dragging it from Junk to the inbox.
// Dragging it from Junk to any other folder, such as Trash, teaches nothing.
$config['markasjunk_move_spam'] = true;
$config['markasjunk_move_ham'] = true;
