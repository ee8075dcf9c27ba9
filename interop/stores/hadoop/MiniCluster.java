import java.io.File;
import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Runs HDFS on 127.0.0.1 in the given folder, and writes its port to the file "port" there. */
public class MiniCluster {
  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    conf.set("dfs.blocksize", "1m"); // so that small test files cross blocks
    conf.set("dfs.datanode.hostname", "127.0.0.1");
    MiniDFSCluster cluster = new MiniDFSCluster.Builder(conf, new File(args[0], "dfs")).build();
    cluster.waitActive();
    // The tests are not the superuser, whom HDFS spares its permission checks.
    var files = cluster.getFileSystem();
    files.setPermission(new Path("/"), new FsPermission("777"));
    Path striped = new Path("/erasure-coded");
    files.mkdirs(striped);
    files.setPermission(striped, new FsPermission("777"));
    files.setErasureCodingPolicy(striped, "RS-6-3-1024k");
    files.create(new Path(striped, "empty")).close();
    Files.writeString(new File(args[0], "port").toPath(), cluster.getNameNodePort() + "\n");
    Thread.currentThread().join();
  }
}
