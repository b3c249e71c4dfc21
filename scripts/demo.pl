# What ./dev demo records: finds the commonest words in the files that it is given.
use strict;
use warnings;

my %count;
while (my $line = <>) {
	$count{lc $_}++ for $line =~ /[[:alpha:]]{4,}/g;
}
my @words = sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count;
print "The commonest words are: @words[0 .. 4]\n";
