"""git work trees and plans, as a command sees them on the user's machine."""
