import java.util.Scanner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;

/** Runs `hadoop fs` for each line of tab-separated arguments, and prints its exit status. One JVM serves all. */
public class Shell {
  public static void main(String[] args) throws Exception {
    for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); ) {
      System.out.println(new FsShell(new Configuration()).run(lines.nextLine().split("\t")));
    }
  }
}
