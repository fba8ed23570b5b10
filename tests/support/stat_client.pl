#!/usr/bin/perl
# Asks a stat exporter as the protocol's old clients do, and prints its reply.
use strict;
use warnings;

use IO::Socket::INET;

my ($address, $version) = @ARGV;
defined $address or die "usage: stat_client.pl HOST:PORT [NFS_VERSION]\n";
$version //= 3;

alarm 60;
my $socket = IO::Socket::INET->new(PeerAddr => $address, Proto => 'tcp')
    or die "cannot connect to $address: $@\n";
print {$socket} "type=all_detail,version=$version\r\n" or die "cannot send: $!\n";
while (my $line = <$socket>) {
    print $line;
}
close $socket or die "cannot read the reply: $!\n";
